"""Source code for `whyerr scan` and `whyerr learn` to read."""


def reserve(sku: str, wanted: int, left: int) -> int:
    if wanted > left:
        raise ValueError(f"only {left} of {sku} are left in the warehouse")
    return left - wanted
