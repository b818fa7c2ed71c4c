"""Training and evaluating the nod detector."""
