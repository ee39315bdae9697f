"""Why a run has stopped and what would help: first as data, and last as text."""
