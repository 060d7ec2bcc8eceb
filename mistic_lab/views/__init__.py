"""Results turned into what is drawn: order, colour, ticks and labels."""
