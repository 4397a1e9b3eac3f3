"""The panel's sections, in the order in which their tabs show them. Imported when the first browser opens."""

from sim_tools.viewer.driving import DrivePad
from sim_tools.viewer.section import Section
from sim_tools.viewer.wheels import WheelTable

SECTIONS: tuple[type[Section], ...] = (
    # Robot
    DrivePad,
    WheelTable,
    # Edit
    # Plot
    # View
    # Run
)
