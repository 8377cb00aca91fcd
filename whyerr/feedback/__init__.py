"""Fixes, votes and gaps: what a team adds while it uses whyerr."""
