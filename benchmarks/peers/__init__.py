"""The same work done with other libraries, as usually written and as tuned as we could."""
