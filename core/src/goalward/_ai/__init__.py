"""Models: roles, requests, typed replies and the tool loop. LangChain loads on first use."""
