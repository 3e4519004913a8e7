"""From scored runs to boards: results, notes, significance, the release and rescoring."""
