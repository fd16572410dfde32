from namespace import refuse_any_network


def pytest_configure():
    refuse_any_network()
