"""Does the platform favour its own? The size of a group's advantage, and the witnesses to where it comes from."""
