"""`learn`: a whole project, with its source, documents, dependencies and their manuals."""
