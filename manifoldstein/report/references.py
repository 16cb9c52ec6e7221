"""The works that a report's methods cite."""

from dataclasses import dataclass


@dataclass(frozen=True, order=True)
class Reference:
    authors: str
    year: int
    work: str

    def __str__(self) -> str:
        """As it is cited within brackets."""
        return f"{self.authors} {self.year}"

    @property
    def cited_by_name(self) -> str:
        return f"{self.authors} ({self.year})"

    @property
    def entry(self) -> str:
        return f"{self.cited_by_name}. {self.work}."


ABE = Reference("Abe and Pewsey", 2011, "Sine-skewed circular distributions. Statistical Papers 52, 683-707")
BINGHAM = Reference(
    "Bingham", 1974, "An antipodally symmetric distribution on the sphere. Annals of Statistics 2, 1201-1225"
)
BUNGE = Reference("Bunge", 1982, "Texture Analysis in Materials Science. Butterworths")
CHIKUSE = Reference("Chikuse", 2003, "Statistics on Special Manifolds. Springer")
FISHER = Reference("Fisher", 1953, "Dispersion on a sphere. Proceedings of the Royal Society A 217, 295-305")
GATTO = Reference(
    "Gatto and Jammalamadaka",
    2007,
    "The generalized von Mises distribution. Statistical Methodology 4, 341-353",
)
GNEITING = Reference(
    "Gneiting et al.",
    2008,
    "Assessing probabilistic forecasts of multivariate quantities, with an application to ensemble "
    "predictions of surface winds. TEST 17, 211-235",
)
HSIC = Reference(
    "Gretton et al.",
    2007,
    "A kernel statistical test of independence. Advances in Neural Information Processing Systems 20",
)
MMD = Reference(
    "Gretton et al.", 2012, "A kernel two-sample test. Journal of Machine Learning Research 13, 723-773"
)
HOLM = Reference(
    "Holm",
    1979,
    "A simple sequentially rejective multiple test procedure. Scandinavian Journal of Statistics 6, 65-70",
)
JUPP = Reference(
    "Jupp and Mardia",
    1980,
    "A general correlation coefficient for directional data and related regression problems. Biometrika "
    "67, 163-173",
)
KATO = Reference(
    "Kato and Pewsey",
    2015,
    "A Möbius transformation-induced distribution on the torus. Biometrika 102, 359-370",
)
KENT = Reference(
    "Kent",
    1982,
    "The Fisher-Bingham distribution on the sphere. Journal of the Royal Statistical Society B 44, 71-80",
)
KHATRI = Reference(
    "Khatri and Mardia",
    1977,
    "The von Mises-Fisher matrix distribution in orientation statistics. Journal of the Royal Statistical"
    " Society B 39, 95-106",
)
KULLDORFF = Reference(
    "Kulldorff",
    1997,
    "A spatial scan statistic. Communications in Statistics: Theory and Methods 26, 1481-1496",
)
MARDIA_JUPP = Reference("Mardia and Jupp", 2000, "Directional Statistics. Wiley")
MARDIA_COSINE = Reference(
    "Mardia et al.",
    2007,
    "Protein bioinformatics and mixtures of bivariate von Mises distributions for angular data. "
    "Biometrics 63, 505-512",
)
MARDIA_MULTIVARIATE = Reference(
    "Mardia et al.",
    2008,
    "A multivariate von Mises distribution with applications to bioinformatics. Canadian Journal of "
    "Statistics 36, 99-109",
)
MCFADDEN = Reference(
    "McFadden and McElhinny",
    1990,
    "Classification of the reversal test in palaeomagnetism. Geophysical Journal International 103, 725-729",
)
SHAFFER = Reference(
    "Shaffer",
    1986,
    "Modified sequentially rejective multiple test procedures. Journal of the American Statistical "
    "Association 81, 826-831",
)
SINGH = Reference(
    "Singh et al.", 2002, "Probabilistic model for two dependent circular variables. Biometrika 89, 719-723"
)
TYLER = Reference(
    "Tyler",
    1987,
    "Statistical analysis for the angular central Gaussian distribution on the sphere. Biometrika 74, "
    "579-589",
)
WANG = Reference(
    "Wang and Gelfand",
    2013,
    "Directional data analysis under the general projected normal distribution. Statistical Methodology "
    "10, 113-127",
)
WATSON = Reference("Watson", 1965, "Equatorial distributions on a sphere. Biometrika 52, 193-201")
WHITE = Reference(
    "White", 1982, "Maximum likelihood estimation of misspecified models. Econometrica 50, 1-25"
)
XU = Reference(
    "Xu and Matsuda",
    2021,
    "Interpretable Stein goodness-of-fit tests on Riemannian manifolds. International Conference on "
    "Machine Learning 38",
)
