"""Gives every text the same label."""

import json
import sys

for line in sys.stdin:
    print(json.dumps({"id": json.loads(line)["id"], "label": "favor"}))
