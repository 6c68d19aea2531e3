from .assessment import Assessment as Assessment
from .assessment import assess as assess
from .setting import Setting as Setting
from .simulation import Average as Average
from .simulation import Simulation as Simulation
from .simulation import simulate as simulate
from .simulation import simulate_grid as simulate_grid
