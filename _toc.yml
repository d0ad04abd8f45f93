format: jb-book
root: index
parts:
  - caption: Try it
    chapters:
      - file: playground
  - caption: I. Attention in recurrent translation
    chapters:
      - file: chapters/01-bottleneck
      - file: chapters/02-bahdanau
      - file: chapters/03-scores
      - file: chapters/04-global-local
  - caption: II. Self-attention and the Transformer
    chapters:
      - file: chapters/05-self-attention
      - file: chapters/06-absolute-positions
      - file: chapters/07-relative-positions
      - file: chapters/08-transformer
      - file: chapters/09-decoding
  - caption: III. Evidence and scale
    chapters:
      - file: chapters/10-what-matters
      - file: chapters/11-what-attention-shows
      - file: chapters/12-long-sequences
  - caption: Labs, with solutions
    chapters:
      - file: solutions/01-seq2seq
      - file: solutions/02-bahdanau
      - file: solutions/03-luong
      - file: solutions/04-d2l
      - file: solutions/05-self-attention
      - file: solutions/06-positions
      - file: solutions/07-transformer
      - file: solutions/08-decoding
      - file: solutions/09-real-weights
  - caption: Appendix
    chapters:
      - file: misconceptions
      - file: glossary
      - file: notation
      - file: api/index
        sections:
          - file: api/translating
          - file: api/attention
          - file: api/models
          - file: api/training
          - file: api/notebooks
      - file: references
