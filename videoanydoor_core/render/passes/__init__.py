"""Each pass declares the pixels that it covers, and draws them into a frame's layers."""
