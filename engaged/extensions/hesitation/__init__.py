"""Whether somebody who has not answered yet is perplexed or thinking (Chiba and Ito 2012)."""
