from labelproof.metrics.maps.comparison import MapComparison
from labelproof.metrics.maps.pixels import MapPixels
from labelproof.metrics.maps.semantic import SemanticComparison
from labelproof.metrics.people.comparison import PeopleComparison


@MapComparison.register
class PeopleSegments(PeopleComparison):
    @property
    def pixels(self) -> MapPixels | None:
        return self.pairing.pixels


class PeoplePixels(SemanticComparison):
    pass
