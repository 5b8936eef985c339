"""Tables of users with items: histories, lists and candidates."""
