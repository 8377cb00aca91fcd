"""Answer a question from an index. Start reading at `Engine.ask` in engine.py."""
