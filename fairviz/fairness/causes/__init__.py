"""Why does a gap arise, and what would change it?"""
