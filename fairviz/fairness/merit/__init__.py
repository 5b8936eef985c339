"""Is a gap deserved?"""
