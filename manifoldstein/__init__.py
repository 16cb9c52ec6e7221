"""Goodness-of-fit tests for data on manifolds, with no need for a normalising constant."""

from manifoldstein.data.dependence import TooFewStretches
from manifoldstein.efficiency.bahadur import bahadur_efficiency, bahadur_slope, efficiency_curve
from manifoldstein.efficiency.identity import check_stein_identity
from manifoldstein.efficiency.power import power
from manifoldstein.geometry.coefficients import Fields
from manifoldstein.geometry.euclidean import Euclidean
from manifoldstein.geometry.grassmannian import Grassmannian
from manifoldstein.geometry.hyperbolic import Hyperboloid, SPDMatrices
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.product import Product
from manifoldstein.geometry.projective import Projective
from manifoldstein.geometry.region import Region
from manifoldstein.geometry.sphere import Sphere
from manifoldstein.geometry.stiefel import SpecialOrthogonal, Stiefel
from manifoldstein.geometry.torus import Circle, Torus
from manifoldstein.hypothesis.confidence import Confidence, confidence
from manifoldstein.hypothesis.discrepancy import ksd, stein_kernel
from manifoldstein.hypothesis.independence import independence_test
from manifoldstein.hypothesis.ksd import ksd_test
from manifoldstein.hypothesis.location_result import LocationResult
from manifoldstein.hypothesis.location_tests import fssd_test, me_test, scf_test
from manifoldstein.hypothesis.means import mean_test
from manifoldstein.hypothesis.minimum_ksd import MinimumKSD
from manifoldstein.hypothesis.misfit import misfit_map
from manifoldstein.hypothesis.misfit_result import MisfitMap, MisfitRegion
from manifoldstein.hypothesis.mmd import mmd_test
from manifoldstein.hypothesis.power_bound import me_power_bound
from manifoldstein.hypothesis.ranking import Ranking, compare
from manifoldstein.hypothesis.regions import Cone, Interval
from manifoldstein.hypothesis.results import KernelResult
from manifoldstein.hypothesis.row_result import RowResult
from manifoldstein.hypothesis.sample_results import MeanResult, SamplesResult, ScalesResult, SymmetryResult
from manifoldstein.hypothesis.symmetry import symmetry_test
from manifoldstein.io import Data, from_points, load_lavas, load_wind, read, to_points
from manifoldstein.kernels import GaussianKernel, IMQKernel, Kernel, VonMisesKernel
from manifoldstein.migration import load
from manifoldstein.models import adapters as adapters  # tells Model.of of other libraries' laws
from manifoldstein.models.axial import AngularCentralGaussian, Bingham, Watson
from manifoldstein.models.bivariate_cauchy import BivariateWrappedCauchy
from manifoldstein.models.bivariate_von_mises import BivariateVonMises, CosineVonMises
from manifoldstein.models.conditional.ensemble import Ensemble
from manifoldstein.models.conditional.own import ConditionalFamily, ConditionalModel
from manifoldstein.models.conditional.regression import Regression
from manifoldstein.models.fibre import FibreTexture
from manifoldstein.models.fisher_bingham import FisherBingham, Kent
from manifoldstein.models.independent import Independent
from manifoldstein.models.matrix_bingham import MatrixBingham
from manifoldstein.models.matrix_fisher import IsotropicMatrixFisher, MatrixFisher
from manifoldstein.models.mixture import Mixture
from manifoldstein.models.model import Model
from manifoldstein.models.multivariate_von_mises import IndependentVonMises, MultivariateVonMises
from manifoldstein.models.normal import Normal
from manifoldstein.models.projected_normal import ProjectedNormal
from manifoldstein.models.sampling import SamplingError
from manifoldstein.models.score_matching import ExponentialFamily, Family
from manifoldstein.models.skewed import GeneralizedVonMises, SineSkewedVonMises
from manifoldstein.models.symmetric_fisher import SymmetricFisher
from manifoldstein.models.truncated import truncate
from manifoldstein.models.uniform import Uniform
from manifoldstein.models.von_mises import VonMises, VonMisesFisher
from manifoldstein.models.wrapped import WrappedCauchy, WrappedNormal
from manifoldstein.stein.operators import ChartOperator, SteinOperator

__version__ = "0.1.0"

__all__ = [
    "AngularCentralGaussian",
    "Bingham",
    "BivariateVonMises",
    "BivariateWrappedCauchy",
    "ChartOperator",
    "Circle",
    "ConditionalFamily",
    "ConditionalModel",
    "Cone",
    "Confidence",
    "CosineVonMises",
    "Data",
    "Ensemble",
    "Euclidean",
    "ExponentialFamily",
    "Family",
    "FibreTexture",
    "Fields",
    "FisherBingham",
    "GaussianKernel",
    "GeneralizedVonMises",
    "Grassmannian",
    "Hyperboloid",
    "IMQKernel",
    "Independent",
    "IndependentVonMises",
    "Interval",
    "IsotropicMatrixFisher",
    "Kent",
    "Kernel",
    "KernelResult",
    "LocationResult",
    "Manifold",
    "MatrixBingham",
    "MatrixFisher",
    "MeanResult",
    "MinimumKSD",
    "MisfitMap",
    "MisfitRegion",
    "Mixture",
    "Model",
    "MultivariateVonMises",
    "Normal",
    "Product",
    "ProjectedNormal",
    "Projective",
    "Ranking",
    "Region",
    "Regression",
    "RowResult",
    "SPDMatrices",
    "SamplesResult",
    "SamplingError",
    "ScalesResult",
    "SineSkewedVonMises",
    "SpecialOrthogonal",
    "Sphere",
    "SteinOperator",
    "Stiefel",
    "SymmetricFisher",
    "SymmetryResult",
    "TooFewStretches",
    "Torus",
    "Uniform",
    "VonMises",
    "VonMisesFisher",
    "VonMisesKernel",
    "Watson",
    "WrappedCauchy",
    "WrappedNormal",
    "bahadur_efficiency",
    "bahadur_slope",
    "check_stein_identity",
    "compare",
    "confidence",
    "efficiency_curve",
    "from_points",
    "fssd_test",
    "independence_test",
    "ksd",
    "ksd_test",
    "load",
    "load_lavas",
    "load_wind",
    "me_power_bound",
    "me_test",
    "mean_test",
    "misfit_map",
    "mmd_test",
    "power",
    "read",
    "scf_test",
    "stein_kernel",
    "symmetry_test",
    "to_points",
    "truncate",
]
