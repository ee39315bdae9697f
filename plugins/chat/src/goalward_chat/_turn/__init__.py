"""One turn: what a message means, what follows for the requests, and what to reply."""
