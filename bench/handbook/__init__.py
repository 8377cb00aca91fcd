"""Check the handbook against real tools. whyerr itself never runs a reproduction."""
