"""What each operation means, written once over bit vectors that may be numbers, arrays or terms."""
