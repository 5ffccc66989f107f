"""Packing a corpus into token shards for a trainer."""
