"""Who is hurt: an audit or a change of lists, by groups of items and of users."""
