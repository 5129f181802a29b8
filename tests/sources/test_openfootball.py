import pytest

from semtype.sources.openfootball import identify


@pytest.mark.parametrize(
    ("city", "clubs", "teams"),
    [
        (["Milan", "Milano"], {"Inter": "Inter Milan", "AC Milan": "A.C. Milan"}, ["Genoa CFC"]),
        (["Madrid"], {"Real Madrid": "Real Madrid CF", "Atletico Madrid": "Atlético de Madrid"},
         ["Real Sociedad", "Real Betis", "Athletic Club", "Real Madrid Castilla"]),
        (["Manchester"], {"Manchester City": "Manchester City F.C."}, ["Manchester United"]),
        (["Munich", "München"], {"Bayern München": "FC Bayern Munich"}, ["Bayern München II"]),
        (["Москва"], {"Спартак": "ФК «Спартак» Москва"}, ["Динамо Москва"]),
    ],
)  # fmt: skip
def test_teams_go_to_their_own_clubs_and_strangers_to_none(city, clubs, teams):
    found = identify([*clubs, *teams], {name: [name] for name in clubs.values()}, city)
    assert found == {team: [club] for team, club in clubs.items()}
