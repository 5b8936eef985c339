"""Tables about items and users: their details, rules and facts."""
