"""The variants of DDM that the chapter runs, and what its names mean."""

#: With the paper's own optimiser. A pair takes about 10 s, so it is run on samples.
AS_PUBLISHED = "ddm:schedule=full"
#: Without its location moves.
FIRST_STAGE = "ddm:passes=0"
CONTINUOUS = "ddm-continuous"

TERMS = {
    "ddm": "In matching, the paper's energy under our optimiser, which gives its two stages a better start.",
    AS_PUBLISHED: (
        "DDM as published: alpha-expansion of every label, from no displacement, and then location moves."
    ),
    FIRST_STAGE: "ddm stopped before its location moves, so that every element moves by whole elements.",
    CONTINUOUS: "The paper's energy, minimised over real positions by L-BFGS, with no graph cut.",
    "smoothness": "In duchenne, the price of neighbours' moving differently. The default is 0.06.",
    "identity": "No motion at all.",
    "truth": "The true flow, scored as if a method had returned it.",
    "element": "One of the 80 x n rectangles into which the DDM paper divides a picture.",
    "Eq. 13": "DDM's energy: the data term, and the stretching and bending of the lattice. Less is better.",
    "location moves": "The second stage of DDM's optimiser: each element in turn follows its springs' pull.",
    "level": "How strongly a generated pair is deformed, from 1 to 4.",
    "Lead": "How much better a method's mean is than its rival's, on the same pairs; negative if worse.",
}
