"""Every constant that can change a p-value, but for the components' weights (hypothesis/components.py).

Each group names the study, in scripts/studies, that shows its effect.
"""

# Resamples and draws (seeds.py).
RESAMPLES = 1999
PRECISE_ROWS = 400  # up to this many rows, enough is spent that the seed hardly matters
DRAWS_A_ROW = 500, 50  # up to PRECISE_ROWS, and beyond
DRAWS = 20_000, 150_000  # the most that come from Markov chains, and that are spent on steadiness
MOST_MATCHED_ROWS = 150_000  # up to this many rows, the draws outnumber them
USERS_DRAWS = 12_000  # where a user's own function is evaluated at each
CHAIN_DRAWS = 6000  # where they come from Markov chains
NEAR_THRESHOLD = 0.02, 0.15  # p-values in this range are simulated again, with more effort
MORE_EFFORT = 4
PILOT_ROWS = 16_000  # on which bandwidths, landmarks and covariances are found
PILOT_NUMBERS = 500_000  # of one feature map, for its covariance

# The nulls (level.py).
MOST_BLOCKS = 300  # up to PRECISE_ROWS
USUAL_BLOCKS = 200
MONTE_CARLO_ROWS = 4000
PLAIN_MONTE_CARLO_ROWS = 1000, 99, 1000  # with one kernel, by order
SLOTS = 10, 32
CANDIDATES_A_POOL = 16
MOST_RIVAL_BLOCKS = 4096
TEMPERATURES = 5.0, 1.5, 0.7, 0.6  # of the Gibbs sweeps, in units of one slot's variance
LEAST_WITHOUT_DRAWS = 20  # rows
LEAST_GROUPS = 6
LEAST_EFFECTIVE_ROWS = 10  # of a weighted sample
LEAST_BLOCKS_FOR_TAIL = 30
NUMBERS_PER_PARAMETER = 3
TOLERATED_FIT_BIAS = 0.2  # in standard errors, for polynomials and density ranks after a fit to other rows
FITTED_ELSEWHERE = 0.01  # given parameters that fit better than this share of true ones were fitted

# Rounding and repeats (as_they_come.py). A bias is in standard errors of a variance.
LEAST_GRID_VALUES = 4
LATTICE_SLACK = 0.03  # in steps; it allows for 22.5° typed as 23
FINEST_BANDWIDTH = 0.7, 1.3  # in cells: where the rounding is known exactly, and where only its size is
NEGLIGIBLE_BIAS, COARSE_BIAS = 0.02, 0.3
LEAST_REPEATED_ROWS = 8

# The order of the rows (as_they_come.py).
SUSPECTED, CERTAIN = 0.025, 1e-6  # p-values from which rows are a series, and from which one can be refused
FLAT = 0.8  # a band is flat while its mean power is this share of the power at frequency zero
BAND = 4, 100  # the least and the most frequencies that give the variance of a mean
LEAST_FLAT = 2  # a series with fewer flat frequencies is refused
LONG_MEMORY = 4.0  # the chi-square by which long memory must fit better than an autoregression
MOST_SOURCES = 5
CLEAR_SEAM = 25.0  # the chi-square by which a seam between stacked sources stands out

# Checks beside the resamples (power.py).
PAIRS_SHARE = 0.1  # of the chance to reject, for close neighbours or for scatter in high dimensions
NEIGHBOUR_ROWS = 300, 2000  # the least that have the neighbours' check, and the most that it uses
NEIGHBOURS = 10
IMPOSSIBLE_SHARE = 0.05  # of the chance to reject, for the least likely row

# The map of the misfit (maps.py).
MAP_CENTRES = 400, 2500  # the least and the most; between them there are 1.5 a row
BALLS_A_POINT = 12  # at each scale, about how many balls hold any one point
LEAST_CENTRES_A_BALL = 2
POOLED_BLOCKS = 5  # the variance of all balls of a size counts as this many blocks beside a ball's own
MAP_DRAWS = 6000, 100_000  # the least, and the most unless the rows are a third as many

# A law for each row (per_row.py). A depth is a drop of the log density, in units of √(dim/2).
ROW_CANDIDATES = 4, 64  # a row and its rivals: the least and the most
ROW_DRAWS = 64_000  # candidates of all rows together, from a built-in law in few dimensions
ROW_SLOTS = 50
ROW_RESAMPLES = 1999
OUTLYING_DEPTH, FARTHEST_DEPTH = 5.0, 15.0
MOST_RESIDUAL_COLUMNS = 12
MOST_CONTEXT_COLUMNS = 8
CONTEXT_LANDMARKS = 20
