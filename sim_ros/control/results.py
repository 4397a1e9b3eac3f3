"""Why a request was refused, in the words of simulation_interfaces."""


class Refusal(Exception):
    """`code` names a constant of simulation_interfaces: one of the service's response, or else of Result."""

    def __init__(self, code: str, message: object) -> None:
        super().__init__(str(message))
        self.code = code


def failed(message: object) -> Refusal:
    return Refusal("RESULT_OPERATION_FAILED", message)


def unsupported(message: object) -> Refusal:
    return Refusal("RESULT_FEATURE_UNSUPPORTED", message)
