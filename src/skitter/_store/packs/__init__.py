"""`--bodies-at`: a page's large values in append-only packs, in a folder or an S3 bucket.

1. A record is durable before the transaction that points to it begins.
2. A pack has one writer, and a byte once written never changes.
3. Only that writer makes pointers into it. So a pack that it has left can lose pointers, but never gain one.
"""
