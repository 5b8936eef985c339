"""The one way through the program: a request, the workspace that runs it, and what is kept of the result."""
