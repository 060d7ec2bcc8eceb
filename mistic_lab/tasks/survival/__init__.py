"""Time to an event, of which some rows show only that it had not yet come."""
