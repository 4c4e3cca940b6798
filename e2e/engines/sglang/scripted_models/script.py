"""What a scripted model has yet to write in one reply."""

# A space and a line break, as a byte-level tokenizer spells them.
WHITE_SPACE = "ĠĊ"

# `Script.next_tokens` returns no more than this many.
MOST_OFFERS = 3


class Script:
    """Like a trained model, it lets a grammar choose the white space and where tokens are split."""

    def __init__(self, text: str, tokenizer) -> None:
        self.tokenizer = tokenizer
        self.pieces = tokenizer.tokenize(text)
        self.written = 0
        # For each token that was offered last, the pieces that are left after it.
        self.offers: dict[int, list[str]] = {}

    def next_tokens(self, output_ids) -> list[int]:
        """The tokens that would go on with the script after `output_ids`, the best first."""
        if len(output_ids) > self.written:
            self.written = len(output_ids)
            self.advance(output_ids[-1])

        self.offers = {}
        for piece, rest in self.continuations():
            token = self.tokenizer.convert_tokens_to_ids(piece)
            if token is not None:
                self.offers.setdefault(token, rest)
        return list(self.offers)

    def advance(self, token: int) -> None:
        if token in self.offers:
            self.pieces = self.offers[token]
        elif self.tokenizer.convert_ids_to_tokens(token).strip(WHITE_SPACE):
            # The grammar has put other text in the place of this piece.
            self.pieces = self.pieces[1:]

    def continuations(self):
        """Yields the next piece, then the next without white space, then its first character."""
        if self.pieces:
            yield self.pieces[0], self.pieces[1:]

        for index, piece in enumerate(self.pieces):
            if word := piece.lstrip(WHITE_SPACE):
                rest = self.pieces[index + 1 :]
                yield word, rest
                yield word[0], [word[1:], *rest] if word[1:] else rest
                return
        yield self.tokenizer.eos_token, []
