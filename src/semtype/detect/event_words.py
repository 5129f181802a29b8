"""A few words for events, as a first hint where a collection has too few crowds to learn from."""

EVENT_WORDS = """
    concert concerts gig livemusic festival festivals parade carnival marathon triathlon wedding
    conference congress convention meetup workshop hackathon protest rally ceremony graduation
    tournament championship premiere fireworks
    concierto boda desfile carnaval maratón conferencia congreso manifestación campeonato fiesta
    concerto matrimonio carnevale maratona conferenza manifestazione sfilata torneo
    casamento conferência manifestação mariage conférence défilé tournoi
    konzert hochzeit konferenz karneval turnier optreden bruiloft conferentie konsert bröllop
    koncert festiwal konferencja konser düğün συναυλία φεστιβάλ γάμος
    концерт фестиваль свадьба конференция марафон парад митинг
    ライブ コンサート フェス 祭り 結婚式 マラソン
    演唱会 演唱會 音乐节 音樂節 婚礼 婚禮 马拉松 馬拉松
    콘서트 축제 결혼식 마라톤 مهرجان حفلة زفاف مؤتمر הופעה פסטיבל חתונה महोत्सव शादी सम्मेलन คอนเสิร์ต
""".split()  # noqa: SIM905
