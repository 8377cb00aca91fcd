"""An optional language model, which guesses error messages and rewords answers."""
