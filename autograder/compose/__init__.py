"""`gradework new --from`: makes an ordinary assignment out of the questions of others."""
