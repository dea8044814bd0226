"""Rules, and what follows when one fires. Nothing here touches a server."""
