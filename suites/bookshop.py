"""An ordinary FastAPI application. FastAPI, not this project, writes its OpenAPI 3.1 document."""

import hashlib
from datetime import date
from enum import StrEnum
from typing import Annotated, Literal

from fastapi import Cookie, Depends, FastAPI, Form, Header, HTTPException, Query, UploadFile
from fastapi.security import APIKeyHeader
from pydantic import BaseModel, Field

KEY = "the-shopkeepers-key"

app = FastAPI(title="Bookshop")


class Genre(StrEnum):
    NOVEL = "novel"
    POETRY = "poetry"


class Paper(BaseModel):
    kind: Literal["paper"]
    pages: int = Field(gt=0)


class Audio(BaseModel):
    kind: Literal["audio"]
    minutes: float


class Chapter(BaseModel):
    title: str
    sections: list["Chapter"] = []


class Book(BaseModel):
    title: str = Field(min_length=1)
    genre: Genre
    edition: Annotated[Paper | Audio, Field(discriminator="kind")]
    published: date | None = None
    chapters: list[Chapter] = []


class Changes(BaseModel):
    title: str | None = None
    published: date | None = None


books: dict[int, Book] = {}


def shopkeeper(key: Annotated[str, Depends(APIKeyHeader(name="X-Shop-Key"))]) -> None:
    if key != KEY:
        raise HTTPException(403, "wrong key")


@app.post("/books", status_code=201, dependencies=[Depends(shopkeeper)])
def add_book(book: Book) -> int:
    book_id = max(books, default=0) + 1
    books[book_id] = book
    return book_id


@app.get("/books")
def find_books(genre: Annotated[list[Genre] | None, Query()] = None) -> list[Book]:
    return [book for book in books.values() if genre is None or book.genre in genre]


@app.get("/books/{book_id}")
def read_book(book_id: int) -> Book:
    if book_id not in books:
        raise HTTPException(404, "no such book")
    return books[book_id]


@app.patch("/books/{book_id}", dependencies=[Depends(shopkeeper)])
def change_book(book_id: int, changes: Changes) -> Book:
    books[book_id] = read_book(book_id).model_copy(update=changes.model_dump(exclude_unset=True))
    return books[book_id]


@app.post("/covers")
async def upload_cover(image: UploadFile, caption: Annotated[str, Form()]) -> dict[str, str | None]:
    digest = hashlib.sha256(await image.read()).hexdigest()
    return {"name": image.filename, "sha256": digest, "caption": caption}


@app.get("/shelves/{place:path}")
def visit_shelf(
    place: str,
    x_visitor: Annotated[str | None, Header()] = None,
    basket: Annotated[int | None, Cookie()] = None,
) -> dict[str, str | int | None]:
    return {"place": place, "visitor": x_visitor, "basket": basket}
