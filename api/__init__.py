"""The front ends. Each turns a request into one call to `whyerr`, and renders the result."""

import os

# For the command that `run` starts. It is copied before whyerr sets any variable of its own.
USER_ENVIRONMENT = dict(os.environ)
