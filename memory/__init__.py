"""What the lab knows: records, their ledger, and the caches that search it."""
