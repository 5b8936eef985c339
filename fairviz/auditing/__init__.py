"""Lists and settings in, one frozen result out."""
