"""Pastes with known answers, made from a corpus's own templates."""
