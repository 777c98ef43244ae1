"""Pure computation: tokens, maximal sequential patterns and frequent grammars. No I/O."""
