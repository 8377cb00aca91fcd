"""Stage 3. Score the candidates (scoring.py), then pick root cause and verdict (decision.py)."""
