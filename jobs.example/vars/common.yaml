database_url: postgres://db.example.com/shop
