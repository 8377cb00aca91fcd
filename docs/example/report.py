"""Fail as a script does that expects JSON and gets an empty reply."""

import json

reply = ""
print("Orders today:", len(json.loads(reply)))
