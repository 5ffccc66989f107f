"""Conversations to ids, with a mask of what the assistant generates."""
