# The public API. `lazy_loader` reads this file at run time, so the imports must be relative.

from .inference.detector import Detector as Detector
from .inference.detector import load as load
from .reviewing.decisions import Review as Review
from .server.hosting import app as app
from .server.hosting import review as review
from .server.hosting import serve as serve
from .structures.detections import Detections as Detections
from .utils.errors import PhotoError as PhotoError
from .utils.errors import RefusedError as RefusedError
from .workflows.compare import compare as compare
from .workflows.data import check_data as check_data
from .workflows.data import convert_data as convert_data
from .workflows.data import corrupt_data as corrupt_data
from .workflows.data import split_data as split_data
from .workflows.detect import detect as detect
from .workflows.evaluate import evaluate as evaluate
from .workflows.explain import explain as explain
from .workflows.export import export as export
from .workflows.inspect import inspect as inspect
from .workflows.prelabel import prelabel as prelabel
from .workflows.register import Register as Register
from .workflows.report import report as report
from .workflows.search_scales import search_scales as search_scales
from .workflows.teach import teach as teach
from .workflows.train import train as train
from .workflows.watch import watch as watch
