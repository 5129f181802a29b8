"""A stand-in for Wikidata: a made-up graph behind a real SPARQL 1.1 engine.

The names are real and the ids of classes and properties are Wikidata's; all else is invented,
but for two of Wikidata's shapes: only the Kingdom of the Netherlands has an ISO code, and London's
boroughs lie in Greater London and not in London.
"""

import math
from functools import cache

from pyoxigraph import QueryResultsFormat, RdfFormat, Store

GRAPH = """
@prefix wd: <http://www.wikidata.org/entity/> .
@prefix wdt: <http://www.wikidata.org/prop/direct/> .
@prefix p: <http://www.wikidata.org/prop/> .
@prefix ps: <http://www.wikidata.org/prop/statement/> .
@prefix pq: <http://www.wikidata.org/prop/qualifier/> .
@prefix wb: <http://wikiba.se/ontology#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .

wd:Q515 wdt:P279 wd:Q486972 .
wd:Q1 rdfs:label "Spain"@en ; wdt:P297 "ES" ; wdt:P37 [ wdt:P424 "es" ] .
wd:Q2 rdfs:label "Italy"@en ; wdt:P297 "IT" ; wdt:P37 [ wdt:P424 "it" ] .
wd:Q3 rdfs:label "Netherlands"@en ; wdt:P17 wd:Q7 ; wdt:P131 wd:Q7 ; wdt:P37 [ wdt:P424 "nl" ] .
wd:Q7 rdfs:label "Kingdom of the Netherlands"@en ; wdt:P297 "NL" .
wd:Q4 rdfs:label "Catalonia"@en ; wdt:P131 wd:Q1 ; wdt:P37 [ wdt:P424 "ca" ] .
wd:Q5 rdfs:label "Lazio"@en ; wdt:P131 wd:Q2 .
wd:Q6 rdfs:label "North Holland"@en ; wdt:P131 wd:Q3 .
wd:Q9 rdfs:label "Barcelona"@en ; wdt:P31 wd:Q11424 .
wd:Q10 rdfs:label "Barcelona"@en ; wdt:P31 wd:Q515 ; wdt:P17 wd:Q1 ; wdt:P131 wd:Q4 ;
  wdt:P625 "Point(2.17 41.38)" .
wd:Q11 rdfs:label "Rome"@en, "Roma"@it ; wdt:P31 wd:Q515 ; wdt:P17 wd:Q2 ; wdt:P131 wd:Q5 ;
  wdt:P625 "POINT(12.48 41.89)" .
wd:Q12 rdfs:label "Amsterdam"@en ; wdt:P31 wd:Q515 ; wdt:P17 wd:Q3 ; wdt:P131 wd:Q6 ;
  wdt:P625 "Point(4.88 52.37)" .
wd:Q13 rdfs:label "Les Corts"@ca ; wdt:P131 wd:Q10 .
wd:Q14 rdfs:label "Centrum"@nl ; wdt:P131 wd:Q12 .

wd:Q20 rdfs:label "Camp Nou"@mul ; skos:altLabel "Nou Camp"@en, "カンプ・ノウ"@ja ; wdt:P17 wd:Q1 ;
  wdt:P131 wd:Q10, wd:Q13 ; wdt:P1083 99354, 1500 ; wdt:P625 "Point(2.1228 41.3809)" .
wd:Q21 rdfs:label "Estadi Olímpic"@ca ; wdt:P17 wd:Q1 ; wdt:P131 wd:Q10 ; wdt:P1083 55926 ;
  wdt:P625 "Point(2.1556 41.3648)" .
wd:Q22 rdfs:label "Cornellà-El Prat"@en ; wdt:P17 wd:Q1 ; wdt:P131 wd:Q4 ; wdt:P1083 40000 ;
  wdt:P625 "Point(2.0756 41.3478)" .
wd:Q23 rdfs:label "Mini Estadi"@en ; wdt:P131 wd:Q13 ; wdt:P1083 15276 .
wd:Q24 rdfs:label "Stadio Olimpico"@en ; wdt:P17 wd:Q2 ; wdt:P131 wd:Q11 ; wdt:P1083 70634 ;
  wdt:P625 "POINT(12.4547 41.9341)" .
wd:Q25 rdfs:label "Paradiso"@en ; wdt:P625 "Point(8.94 45.99)" .
wd:Q26 rdfs:label "Paradiso"@en ; skos:altLabel "Poptempel"@nl ; wdt:P17 wd:Q3 ;
  wdt:P131 wd:Q14 ; wdt:P625 "Point(4.8838 52.3622)" .

wd:Q30 rdfs:label "FC Barcelona"@en ; wdt:P1449 "Barça"@ca ; skos:altLabel "Barcelona"@en ;
  wdt:P31 wd:Q103229495 ; p:P115 [ ps:P115 wd:Q20 ; wb:rank wb:PreferredRank ],
  [ ps:P115 wd:Q21 ; wb:rank wb:NormalRank ], [ ps:P115 wd:Q22 ; wb:rank wb:DeprecatedRank ] .
wd:Q31 rdfs:label "RCD Espanyol"@en ; wdt:P31 wd:Q476028 ; p:P115
  [ ps:P115 wd:Q21 ; wb:rank wb:NormalRank ; pq:P582 "2009-06-30T00:00:00Z"^^xsd:dateTime ],
  [ ps:P115 wd:Q22 ; wb:rank wb:PreferredRank ; pq:P580 "2009-08-02T00:00:00Z"^^xsd:dateTime ] .
wd:Q32 rdfs:label "FC Barcelona B"@en ; wdt:P31 wd:Q15944511 ;
  p:P115 [ ps:P115 wd:Q23 ; wb:rank wb:NormalRank ] .
wd:Q33 rdfs:label "S.S. Lazio"@en ; wdt:P31 wd:Q476028 ;
  p:P115 [ ps:P115 wd:Q24 ; wb:rank wb:NormalRank ] .
wd:Q34 rdfs:label "A.S. Roma"@en ; wdt:P1449 "Giallorossi"@it ; wdt:P31 wd:Q476028 ;
  wdt:P159 wd:Q11 ; p:P115 [ ps:P115 wd:Q24 ; wb:rank wb:NormalRank ] .
wd:Q35 rdfs:label "Alba Roma"@en ; wdt:P31 wd:Q476028 ; wdt:P576 "1927-01-01T00:00:00Z" ;
  p:P115 [ ps:P115 wd:Q24 ; wb:rank wb:NormalRank ] .
wd:Q36 rdfs:label "Barcelona Dragons"@en ; wdt:P31 wd:Q17156793 ;
  p:P115 [ ps:P115 wd:Q21 ; wb:rank wb:NormalRank ] .

wd:Q50 rdfs:label "United Kingdom"@en ; wdt:P297 "GB" .
wd:Q51 rdfs:label "Greater London"@en ; wdt:P131 wd:Q50 .
wd:Q52 rdfs:label "London"@en ; wdt:P31 wd:Q515 ; wdt:P17 wd:Q50 ; wdt:P131 wd:Q51 ;
  wdt:P625 "Point(-0.1275 51.5072)" .
wd:Q53 rdfs:label "Islington"@en ; wdt:P131 wd:Q51 .
wd:Q54 rdfs:label "Emirates Stadium"@en ; wdt:P17 wd:Q50 ; wdt:P131 wd:Q53 ; wdt:P1083 60704 ;
  wdt:P625 "Point(-0.1086 51.555)" .
wd:Q55 rdfs:label "Arsenal F.C."@en ; wdt:P31 wd:Q476028 ;
  p:P115 [ ps:P115 wd:Q54 ; wb:rank wb:NormalRank ] .

wd:Q56 rdfs:label "Rotterdam"@en ; wdt:P31 wd:Q515 ; wdt:P17 wd:Q3 ; wdt:P625 "Point(4.48 51.92)" .
wd:Q57 rdfs:label "De Kuip"@en ; wdt:P131 wd:Q56 ; wdt:P1083 51117 .
wd:Q58 rdfs:label "Feyenoord"@en ; wdt:P31 wd:Q476028 ;
  p:P115 [ ps:P115 wd:Q57 ; wb:rank wb:NormalRank ] .

wd:Q66 rdfs:label "Denmark"@en ; wdt:P361 [ wdt:P297 "DK" ], [ wdt:P297 "EU" ] .
wd:Q67 rdfs:label "Copenhagen"@en ; wdt:P31 wd:Q515 ; wdt:P17 wd:Q66 ; wdt:P625 "Point(12.6 55.7)" .
wd:Q68 rdfs:label "Parken"@en ; wdt:P131 wd:Q67 ; wdt:P1083 38065 .
wd:Q69 rdfs:label "FC København"@en ; wdt:P31 wd:Q476028 ;
  p:P115 [ ps:P115 wd:Q68 ; wb:rank wb:NormalRank ] .

wd:Q60 rdfs:label "Seattle"@en ; wdt:P31 wd:Q515 ; wdt:P17 [ wdt:P297 "US" ] ;
  wdt:P625 "Point(-122.33 47.61)" .
wd:Q61 rdfs:label "Lumen Field"@en ; wdt:P131 wd:Q60 ; wdt:P1083 68740 .
wd:Q62 rdfs:label "Seattle Sounders FC"@en ; wdt:P31 wd:Q476028 ;
  p:P115 [ ps:P115 wd:Q61 ; wb:rank wb:NormalRank ] .

wd:Q63 rdfs:label "Perth"@en ; wdt:P31 wd:Q515 ; wdt:P17 [ wdt:P297 "AU" ] ;
  wdt:P625 "Point(115.86 -31.95)" .
wd:Q64 rdfs:label "Perth Oval"@en ; wdt:P131 wd:Q63 ; wdt:P1083 20500 .
wd:Q65 rdfs:label "Perth Glory FC"@en ; wdt:P31 wd:Q476028 ;
  p:P115 [ ps:P115 wd:Q64 ; wb:rank wb:NormalRank ] .

wd:Q70 rdfs:label "São Paulo"@en .
wd:Q71 rdfs:label "São Paulo"@en ; wdt:P31 wd:Q515 ; wdt:P131 wd:Q70 ;
  wdt:P625 "Point(-46.63 -23.55)" .
wd:Q72 rdfs:label "Brinco de Ouro"@en ; wdt:P131 wd:Q70 ; wdt:P1083 29130 ;
  wdt:P625 "Point(-47.04 -22.91)" .
wd:Q73 rdfs:label "Guarani FC"@en ; wdt:P31 wd:Q476028 ;
  p:P115 [ ps:P115 wd:Q72 ; wb:rank wb:NormalRank ] .

wd:Q2736 rdfs:label "association football"@en, "fútbol"@es, "calcio"@it, "Fußball"@de .
wd:Q483110 rdfs:label "stadium"@en, "estadi"@ca .
wd:Q182832 rdfs:label "concert"@en, "concierto"@es ; skos:altLabel "optreden"@nl .
wd:Q40 rdfs:label "theatre"@en, "toneel"@nl .
"""
_NAMES = """SELECT ?item ?name WHERE {
    ?item <http://www.w3.org/2000/01/rdf-schema#label>|<http://www.w3.org/2004/02/skos/core#altLabel>
    ?name }"""


@cache
def _store():
    store = Store()
    store.load(GRAPH, RdfFormat.TURTLE)
    return store


def sparql(request):
    if request.headers["Accept"] != "application/sparql-results+json":
        return "<sparql/>"
    try:
        return _store().query(request.query["query"]).serialize(format=QueryResultsFormat.JSON)
    except SyntaxError as error:
        return 400, str(error)


def search(request):
    typed = request.query["search"].lower()
    names = [
        (row["item"].value.split("/")[-1], row["name"].value) for row in _store().query(_NAMES)
    ]
    items = {item for item, name in names if name.lower().startswith(typed)}
    return {"search": [{"id": item} for item in sorted(items, key=lambda item: int(item[1:]))]}


class RateLimit:
    """Wikimedia's limit a minute, on all its services together: 200 with a contact, else 10."""

    def __init__(self):
        self.times, self.refusals = [], 0

    def __call__(self, answer):
        def limited(request):
            most = 200 if "(" in request.headers["User-Agent"] else 10
            self.times = [time for time in self.times if time > request.at - 60]
            if len(self.times) < most:
                self.times.append(request.at)
                return answer(request)
            self.refusals += 1
            wait_s = math.ceil(self.times[0] + 60 - request.at)
            return 429, "You are making too many requests.", {"Retry-After": str(wait_s)}

        return limited
