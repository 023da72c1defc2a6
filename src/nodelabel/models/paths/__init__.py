"""Models on what lies along paths of links: columns, sums over edges, words and known labels."""
